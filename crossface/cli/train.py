"""`crossface train`."""

import typer

app = typer.Typer(help="Train the networks.")
