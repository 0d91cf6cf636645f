from polystyle.cli import run

run()
