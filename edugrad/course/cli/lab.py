"""`edugrad lab`: JupyterLab on a copy of the course, with tabs that tell exercises from chapters."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

# A chapter, its exercises and their solutions have one file name. A tab's tooltip has the path.
TAB_STYLE = """<style>
.lm-DockPanel-tabBar .lm-TabBar-tabLabel::before { font-weight: 600; white-space: pre; }
.lm-DockPanel-tabBar [title*=" exercises/"] .lm-TabBar-tabLabel::before {
    content: "Exercises "; color: var(--jp-success-color1);
}
.lm-DockPanel-tabBar [title*=" solutions/"] .lm-TabBar-tabLabel::before {
    content: "Solutions "; color: var(--jp-brand-color1);
}
</style>"""


def launch(where: Path, options: list[str]) -> None:
    from jupyterlab.labapp import LabApp

    class CourseLab(LabApp):
        @classmethod
        def initialize_server(cls, *args: Any, **kwargs: Any) -> Any:
            server = LabApp.initialize_server(*args, **kwargs)
            _style_tabs(server.web_app.settings["lab_jinja2_env"])
            return server

    notebooks = [
        path for part in ("notebooks", "exercises") for path in sorted((where / part).glob("*.ipynb"))
    ]
    first = notebooks[0].relative_to(where).as_posix() if notebooks else ""  # a hand-out may lack chapter 00
    ours = [
        "--ServerApp.ip=127.0.0.1",
        f"--ServerApp.root_dir={where.resolve()}",
        f"--LabApp.default_url=/lab/tree/{first}",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # as in a container
        ours.append("--allow-root")
    # Jupyter refuses a setting that is given twice, under either of its names.
    theirs = {option.partition("=")[0].replace("--ip", "--ServerApp.ip") for option in options}
    CourseLab.launch_instance([*(each for each in ours if each.partition("=")[0] not in theirs), *options])


def _style_tabs(templates: Any) -> None:
    """Add the style to the page that this one server sends. A `custom.css` would displace the user's own."""
    from jinja2 import ChoiceLoader, DictLoader, TemplateNotFound

    try:
        page = templates.loader.get_source(templates, "index.html")[0]
    except TemplateNotFound:  # JupyterLab has a page of its own to say that it is not built
        return
    styled = DictLoader({"index.html": page.replace("</head>", TAB_STYLE + "</head>")})
    templates.loader = ChoiceLoader([styled, templates.loader])
