"""Draws a `Chart` as SVG that needs no script.

There is no fixed canvas. Marks are placed in percent of the plot, and text and strokes keep their
size, so one drawing suits a phone, a projector and a sheet of paper.
"""
