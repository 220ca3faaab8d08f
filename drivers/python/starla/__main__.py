from ._runtime import run_command_line

run_command_line()
