from fullsample.cli import main

main()
