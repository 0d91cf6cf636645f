from polystyle.cli import main

main()
