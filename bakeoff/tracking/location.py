"""Where the MLflow store is, and how to speak of it without giving away credentials."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from bakeoff.config.errors import UserError
from bakeoff.config.layout import project_root

SQLITE = "sqlite:///"
SERVERS = ("http://", "https://")
CREDENTIALS = r"://(.*)@"


@dataclass(frozen=True, repr=False)  # A repr would show the URI's password.
class Location:
    uri: str
    database: Path | None  # Set for SQLite.
    artifacts: Path | None  # None where a server decides.

    @property
    def shown(self) -> str:
        return re.sub(CREDENTIALS, "://", self.uri).partition("?")[0]

    def redact(self, text: str) -> str:
        """The text without the URI's credentials, however a library has spelt them."""
        found = None if self.database else re.search(CREDENTIALS, self.uri)
        user, _, password = found[1].partition(":") if found else ("", "", "")
        options = re.findall(r"[?&]\w*(?:pass|pwd|token|secret|key)\w*=([^&]+)", self.uri, re.I)
        text = re.sub(r"://[^\s/]*@", "://", text.replace(self.uri, self.shown))
        for secret in filter(None, [password or user, *options]):
            text = text.replace(secret, "***").replace(unquote(secret), "***")
        return text


def sqlite_uri(database: Path) -> str:
    return SQLITE + database.as_posix().replace("%", "%25").replace("?", "%3F")


def find_store() -> Location:
    """The store that MLFLOW_TRACKING_URI names, or else the project's own."""
    uri = os.environ.get("MLFLOW_TRACKING_URI", "").strip() or f"{SQLITE}mlflow.db"
    if os.environ.get("MLFLOW_REGISTRY_URI", "") not in ("", uri):
        raise UserError(
            "bakeoff keeps runs and models in one store. "
            "Unset MLFLOW_REGISTRY_URI, and name that store in MLFLOW_TRACKING_URI."
        )
    if uri.startswith(SQLITE):
        path = unquote(uri.removeprefix(SQLITE).partition("?")[0])
        database = (project_root() / path).resolve()
        return Location(sqlite_uri(database), database, database.parent / "mlruns")
    if re.search(r"://[^/?#]*[/?#].*@", uri):  # Part of the password would be taken for the host.
        raise UserError(
            "MLFLOW_TRACKING_URI is ambiguous. In its user name and password, "
            "write / as %2F, ? as %3F, # as %23 and @ as %40."
        )
    if re.match(r"(postgresql|mysql|mssql)(\+\w+)?://", uri):
        return Location(uri, None, project_root() / "mlruns")
    if uri.lower().startswith(SERVERS):
        return Location(uri, None, None)
    raise UserError(
        "MLFLOW_TRACKING_URI must name a server (https://HOST) or a database (sqlite:///FILE, "
        "postgresql://HOST/NAME). Unset it to use this project's own mlflow.db."
    )
