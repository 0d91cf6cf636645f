"""`polystyle studio`: one page, with a tab for drawing, for adding a style and for reviewing."""
