"""Network files. A format is a module beside this one, listed by its extension in `FORMATS`."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from smallbn.errors import InputError, suggest
from smallbn.network.examples import EXAMPLES
from smallbn.network.formats import bif, dot, net, xdsl, xmlbif
from smallbn.network.formats.names import disguise, restore
from smallbn.network.formats.padding import pad, unpad
from smallbn.network.network import Network

MOST_BYTES = 2**28


@dataclass(frozen=True)
class Format:
    read: Callable[[bytes], Network] | None
    write: Callable[[Network], str]
    names: str
    """A pattern for the variables' names that can be written as they are."""
    states: str
    comment: str
    """A template for one line of comment."""


_XMLBIF = Format(xmlbif.read, xmlbif.write, xmlbif.NAMES, xmlbif.STATES, "<!-- {} -->\n")
FORMATS: Mapping[str, Format] = {
    ".bif": Format(bif.read, bif.write, bif.NAMES, bif.STATES, "// {}\n"),
    ".xmlbif": _XMLBIF,
    ".bifxml": _XMLBIF,
    ".xml": _XMLBIF,
    ".net": Format(net.read, net.write, net.NAMES, net.STATES, "% {}\n"),
    ".xdsl": Format(xdsl.read, xdsl.write, xdsl.NAMES, xdsl.STATES, "<!-- {} -->\n"),
    ".dot": Format(None, dot.write, dot.NAMES, dot.STATES, ""),
}


def read_network(source: str | os.PathLike[str]) -> Network:
    """Read a network file, or build the built-in network of that name."""
    if source in EXAMPLES:
        return EXAMPLES[str(source)]()
    path = Path(source)
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is larger than the limit of {MOST_BYTES >> 20} MiB.")
        content = path.read_bytes()
    except OSError as error:
        built_in = "" if path.suffix else f" Nor is it built in. {suggest(path.name, EXAMPLES)}"
        raise InputError(f"Cannot read the network {path}: {error.strerror}.{built_in}") from None
    if (read := _format_of(path).read) is None:
        raise InputError(f"{path} holds a drawing, and no probabilities. Use a .bif file.")
    try:
        network = unpad(read(content))
        return replace(network, variables=restore(network.variables, content))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def encode_network(network: Network, path: Path) -> bytes:
    """The content of a file of that name."""
    form = _format_of(path)
    variables, notes = disguise(network.variables, form.names, form.states)
    text = form.write(pad(replace(network, variables=variables)))
    return "".join([text, *map(form.comment.format, notes)]).encode()


def _format_of(path: Path) -> Format:
    if (extension := path.suffix.lower()) not in FORMATS:
        raise InputError(f"{path}: a network file's name must end in {', '.join(FORMATS)}.")
    return FORMATS[extension]
