from differentia.cli.main import main

main()
