from evolarium.cli import main

main()
