from offsupport.cli import app

app(prog_name="offsupport")
