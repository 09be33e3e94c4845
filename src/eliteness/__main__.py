from eliteness.cli import main

main()
