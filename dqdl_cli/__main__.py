from dqdl_cli.process import start

start()
