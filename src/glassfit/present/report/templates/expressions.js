"use strict";

// One row's value of each node of an expression, as expressions/evaluator.py works them out.
// A value is a list of numbers, and a list of one stretches to meet a longer one.
function evaluate(nodes, row, punctuation) {
  const sum = (xs) => xs.reduce((a, b) => a + b, 0);
  const across = (lists, f) =>
    Array.from({ length: Math.max(...lists.map((list) => list.length)) }, (_, i) =>
      Number(f(...lists.map((list) => list[list.length > 1 ? i : 0]))),
    );
  const mixed = (weights, matrix) => matrix[0].map((_, j) => sum(weights.map((w, i) => w * matrix[i][j])));
  const elementwise = {
    add: (...xs) => sum(xs),
    multiply: (...xs) => xs.reduce((a, b) => a * b),
    subtract: (a, b) => a - b,
    divide: (a, b) => a / b,
    less: (a, b) => a < b,
    equal: (a, b) => a === b,
    logical_or: (...xs) => xs.some((x) => x !== 0),
    case: (holds, then, otherwise) => (holds ? then : otherwise),
    maximum: Math.max,
    minimum: Math.min,
    isnan: Number.isNaN,
  };
  const own = {
    constant: (value) => [value].flat(2).map(Number),
    number: ([names]) => names.map((name) => row.get(name) ?? NaN),
    date: ([[name]]) => [row.get(name) ?? NaN],
    category([[name], levels]) {
      const place = levels.indexOf(row.get(name));
      return [place >= 0 ? place : levels.length + (row.get(name) === null ? 0 : 1)];
    },
    phrases([[name], separator, sought, weights]) {
      const text = normalized(row.get(name) ?? "", separator, punctuation);
      return mixed(sought.map((phrase) => text.includes(phrase)), weights);
    },
    piece: (knots, xs) => xs.map((x) => knots.slice(1, -1).filter((knot) => !(x < knot)).length),
    lookup: (table, [place]) => table[place].map(Number),
    beside: (_, ...parts) => parts.flat(),
    pick: (places, values) => places.map((place) => values[place]),
    dot: (matrix, values) => mixed(values, matrix),
    softmax(_, scores) {
      const odds = scores.map((score) => Math.exp(score - Math.max(...scores)));
      return odds.map((one) => one / sum(odds));
    },
    argmax: (_, scores) => [scores.indexOf(Math.max(...scores))],
  };
  const values = [];
  for (const [op, places, data] of nodes) {
    const operands = places.map((place) => values[place]);
    values.push(own[op] ? own[op](data, ...operands) : across(operands, elementwise[op] ?? Math[op]));
  }
  return values;
}

function normalized(cell, separator, punctuation) {
  let text = cell.toLowerCase().replaceAll("ς", "σ");
  if (!separator) text = [...text].map((letter) => (punctuation.includes(letter) ? " " : letter)).join("");
  text = `${separator || " "}${text}${separator || " "}`.replace(/ {2,}/g, " ");
  return separator ? text.replaceAll(` ${separator}`, separator).replaceAll(`${separator} `, separator) : text;
}
