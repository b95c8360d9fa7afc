from lstmix.cli import main

main()
