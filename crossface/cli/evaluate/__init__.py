"""`crossface evaluate`."""

import typer

from crossface.cli.evaluate import fusion, recognition, registration

app = typer.Typer(help="Measure recognition, registration and fusion.", no_args_is_help=True)
app.command()(recognition.recognition)
app.command()(registration.registration)
app.command()(fusion.fusion)
