"""The terms of the loss, one a file. `table.py` lists them."""
