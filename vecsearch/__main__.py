from vecsearch.cli import main

main(prog_name="vecsearch")
