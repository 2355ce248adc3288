"""Makes a private copy of a user's `.sumocfg` that runs the same traffic, with no side effects.

Every episode restarts SUMO, which would overwrite each output of the user's own simulations.
"""

import gzip
import re
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

from volley.errors import BadInput

# Between them these hold the outputs, saved states, logs, and the TraCI server's port.
_DROPPED_SECTIONS = ("configuration", "output", "report", "traci_server", "gui_only")
_OUTPUT_OPTION = re.compile(r"device\.(.+\.output|ssm\.file|toc\.file)")
_OUTPUT_ATTRIBUTES = ("file", "output", "dest")
_STREAM = re.compile(r"stdout|-|[^/]{2,}:\d+")  # SUMO's names for standard output and sockets
_MAX_FOLDER_DEPTH = 64


class PrivateConfiguration:
    """Holds the copy, and the outputs that SUMO still writes, in a temporary folder.

    Attributes:
        scale: The factor by which the configuration itself multiplies its demand.
    """

    def __init__(self, sumo: Any, original: Path) -> None:
        _refuse_inputs(original)
        folder = Path(tempfile.mkdtemp(prefix="volley-sumo-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.path, self._outputs = folder / "copy.sumocfg", folder / "outputs"
        # SUMO saves options under their full names, in sections and with absolute paths. It then
        # returns, before it opens any output.
        save = f"--save-configuration={self.path}", "--save-configuration.relative=false"
        sumo.start(["sumo", f"--configuration-file={original}", *save])
        root = ElementTree.parse(self.path).getroot()
        scale = root.find("*/scale")
        self.scale = 1.0 if scale is None else float(scale.attrib["value"])
        for option in root.iterfind("input/additional-files"):
            for name in option.attrib["value"].split(","):
                _refuse_streams(Path(unquote(name)), set())
        for section in root:
            section[:] = [option for option in section if _is_kept(section.tag, option)]
        # Detectors and vehicles name outputs of their own. SUMO puts this prefix between the folder
        # and the name of each, so it climbs from there to the root, and down into our folder.
        prefix = "../" * _MAX_FOLDER_DEPTH + f"{self._outputs.relative_to('/')}/"
        ElementTree.SubElement(root, "output-prefix", value=prefix)
        self.path.write_bytes(ElementTree.tostring(root))

    def clear_outputs(self) -> None:
        """Deletes what the last episode wrote, so that a long run does not fill the disk."""
        shutil.rmtree(self._outputs, ignore_errors=True)
        self._outputs.mkdir()


def _refuse_inputs(path: Path) -> None:
    """Checks that a file is no network or routes, each of whose tags SUMO would complain of."""
    try:
        with path.open("rb") as file:
            tag = next(ElementTree.iterparse(file, ["start"]))[1].tag
    except (OSError, ElementTree.ParseError):
        return  # SUMO reports a damaged file when it loads it
    if tag in ("net", "routes", "additional"):
        raise BadInput(
            f"env.arguments.config: {path} is a <{tag}> file. Give the .sumocfg that names it."
        )


def _is_kept(section: str, option: ElementTree.Element) -> bool:
    if option.tag.startswith("xml-validation"):
        return option.get("value") in ("never", "local")  # the other modes download schemas
    return section not in _DROPPED_SECTIONS and not _OUTPUT_OPTION.fullmatch(option.tag)


def _refuse_streams(path: Path, seen: set[Path]) -> None:
    """Checks an additional file, and those it includes, for outputs that no prefix can redirect."""
    if path.resolve() in seen:
        return
    seen.add(path.resolve())
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            elements = list(ElementTree.parse(file).iter())
    except (OSError, EOFError, ValueError, ElementTree.ParseError):
        return  # SUMO reports a missing or damaged file when it loads it
    for element in elements:
        if element.tag == "include":
            _refuse_streams(path.parent / element.get("href", ""), seen)
        for attribute in _OUTPUT_ATTRIBUTES:
            if _STREAM.fullmatch(target := element.get(attribute, "")):
                raise BadInput(
                    f"{path}: <{element.tag}> would send the output of every episode to "
                    f'{target}. Write {attribute}="NUL" or a file\'s name instead.'
                )
