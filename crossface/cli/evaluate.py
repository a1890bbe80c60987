"""`crossface evaluate`."""

import typer

app = typer.Typer(help="Measure recognition, registration and fusion.")
