from volley.cli.main import main

main()
