"""Q-learning in a maze: values spread back from the goal, and the policy follows them."""

import numpy as np

from glassfit.lessons import drawing
from glassfit.lessons.frame import Lesson, certified, num
from glassfit.present.report import charts
from glassfit.present.report.page import FramePlayer, Heading, MathBlock, Prose, TableBlock
from glassfit.reinforcement.grid import GridWorld
from glassfit.reinforcement.q_learning import Frame, QLearning

EPISODES, DISCOUNT = 300, 0.95
ARROWS = "←↓→↑"  # in the order of the maze's actions

CODE = f"""
maze = glassfit.reinforcement.GridWorld()
agent = glassfit.reinforcement.QLearning({EPISODES}, discount={DISCOUNT}, random_state=0).fit(maze)
start, _ = maze.reset()
print("left, down, right and up are worth", agent.q_[start])"""


def build() -> Lesson:
    maze = GridWorld()
    agent = QLearning(EPISODES, discount=DISCOUNT, random_state=0, trace=True).fit(maze)
    frames, start = agent.trace_ or [], maze.reset()[0]
    episodes = [frame.episode for frame in frames]
    wins = np.r_[0, np.cumsum(agent.returns_ > 0)]
    note = "S is the start, G the goal and H a hole. Each square shows its value and best move."
    views = [
        drawing.picture(
            "Values and policy", [_walls(maze)], [_beliefs(maze, f) for f in frames], note=note
        ),
        drawing.progress(
            "Successes so far", wins, episodes, "episode", "times the goal was reached"
        ),
    ]
    captions = [
        f"Episode {f.episode}: the start is valued at {num(f.values[start], 3)}." for f in frames
    ]
    return Lesson(
        task="Walk from the start to the goal without falling into a hole.",
        experience=f"{EPISODES} attempts, or episodes, with no map and no teacher.",
        performance=f"Reward: +1 at the goal, −1 in a hole, times {DISCOUNT} per step of delay.",
        blocks=[
            Heading("Good news travels backwards"),
            Prose(
                "The agent keeps a guess Q of what each move is worth from each square s. After a "
                "move a, it nudges that guess towards the reward r that it got, plus the "
                "discounted worth of the best move from the square s′ that it reached. At first "
                "it wanders at random. Once it stumbles on the goal, value seeps back along the "
                "way."
            ),
            MathBlock("Q(s, a) ← Q(s, a) + α·[r + γ·max Q(s′, ·) − Q(s, a)]"),
            FramePlayer("Episode", captions, views),
            Heading("The route that it learned"),
            Prose(f"Along the route, each square is worth γ = {DISCOUNT} times the next."),
            _route(maze, agent),
            certified(agent.certificate_),
        ],
        code=CODE,
    )


def _cells(maze: GridWorld) -> np.ndarray:
    return np.array([list(row) for row in maze.layout])


def _walls(maze: GridWorld) -> charts.Mark:
    walls = np.where(_cells(maze) == "#", 1, np.nan)
    return charts.Heatmap(walls, colours=[(0, charts.INK), (1, charts.INK)])


def _beliefs(maze: GridWorld, frame: Frame) -> list[charts.Mark]:
    cells = _cells(maze).ravel()
    values = np.select([cells == "G", cells == "H", cells == "#"], [1, -1, np.nan], frame.values)
    labels = [
        f"{cell.strip('.#')}{ARROWS[move]}\n{value:.2f}".replace("-", "−")
        if abs(value) > 0.005
        else cell.strip(".#")
        for cell, value, move in zip(cells, frame.values, frame.policy, strict=True)
    ]
    shades = [(0, charts.ORANGE), (0.5, "#f4f7f9"), (1, charts.SKY)]
    z, written = values.reshape(maze.shape), np.reshape(labels, maze.shape)
    return [charts.Heatmap(z, colours=shades, low=-1, high=1, gap=2, labels=written)]


def _route(maze: GridWorld, agent: QLearning) -> TableBlock:
    state, rows = maze.reset()[0], []
    for _ in agent.q_:
        move, (row, column) = agent.predict(state), divmod(state, maze.shape[1])
        rows.append(
            [f"{row + 1}, {column + 1}", *(num(q, 3) for q in agent.q_[state]), ARROWS[move]]
        )
        state, _, ended, *_ = maze.step(move)
        if ended:
            break
    return TableBlock(["row, column", *(f"Q({arrow})" for arrow in ARROWS), "move"], rows, "<>>>>>")
