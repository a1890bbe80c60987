"""The options that say how a thermal image is read."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from crossface.errors import UsageError

if TYPE_CHECKING:
    from crossface.io.images import Reading


def _option(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="Reading the heat")


@dataclass(frozen=True)
class Heat:
    """The palette of a thermal picture, and the physics of a radiometric file."""

    palette: Annotated[
        str | None,
        _option("NAME", "Of the thermal input: white-hot, black-hot, iron, jet, jet_r, ..."),
    ] = None
    emissivity: Annotated[
        str | None,
        _option("NUMBER|file", "For a radiometric file. Skin's 0.98 unless given."),
    ] = None
    reflected: Annotated[
        float | None, _option("°C", "The surroundings' temperature, in place of the file's.")
    ] = None
    distance: Annotated[
        float | None, _option("METRES", "From camera to face, in place of the file's.")
    ] = None
    air: Annotated[
        float | None, _option("°C", "The air's temperature, in place of the file's.")
    ] = None
    humidity: Annotated[
        float | None, _option("PERCENT", "Relative humidity, in place of the file's.")
    ] = None

    @property
    def reading(self) -> Reading:
        from crossface.io.images import Reading

        return Reading(**asdict(self) | {"emissivity": _emissivity(self.emissivity)})

    @property
    def keywords(self) -> dict[str, Any]:
        """The checked options, as the public functions take them."""
        return asdict(self.reading)


def _emissivity(text: str | None) -> Any:
    if text is None or text.lower() == "file":
        return text and "file"
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise UsageError(f"--emissivity is a number such as 0.98, or file, not {text!r}") from None
