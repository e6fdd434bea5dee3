from fengxiang.cli.main import run

run()
