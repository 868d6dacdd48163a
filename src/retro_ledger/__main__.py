from retro_ledger.cli import main

main()
