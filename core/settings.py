"""Settings, from the environment, `.env` and `larkwise.toml`, in that order of precedence."""

import difflib
import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

import platformdirs
from dotenv import dotenv_values
from pydantic import BaseModel, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from core.errors import LarkwiseError

PREFIX = "LARKWISE_"
SETTINGS_FILE = Path("larkwise.toml")
_HOSTS = {"feishu": "https://open.feishu.cn", "lark": "https://open.larksuite.com"}


class FeishuSettings(BaseModel):
    app_id: str = ""
    app_secret: SecretStr = SecretStr("")
    verification_token: SecretStr = SecretStr("")
    encrypt_key: SecretStr = SecretStr("")
    domain: str = Field(default="feishu", pattern=r"^(feishu|lark|https?://.+)$")
    transport: Literal["webhook", "websocket"] = "webhook"
    monthly_calls: int = Field(default=10_000, ge=0)
    rate_scale: float = Field(default=1, gt=0)

    @property
    def has_credentials(self) -> bool:
        return bool(self.app_id and self.app_secret)

    @property
    def can_verify_events(self) -> bool:
        return self.transport == "websocket" or bool(self.verification_token or self.encrypt_key)

    @property
    def base_url(self) -> str:
        return _HOSTS.get(self.domain, self.domain.rstrip("/"))


class LlmSettings(BaseModel):
    base_url: str = ""
    api_key: SecretStr = SecretStr("")
    model: str = ""
    timeout_seconds: float = Field(default=60, gt=0)
    context_chars: int = 0

    @field_validator("context_chars")
    @classmethod
    def _leave_room(cls, value: int) -> int:
        if value and value < 1000:
            raise ValueError("it must be at least 1000, or 0 for the endpoint's default")
        return value


class SearchSettings(BaseModel):
    ranking: Literal["learned", "weighted", "rrf"] = "learned"
    trial_share: float = Field(default=0, ge=0, le=1)


class SyncSettings(BaseModel):
    interval_minutes: float = Field(default=360, gt=0)
    grant_minutes: float = Field(default=30, ge=0)


class LimitSettings(BaseModel):
    message_chars: int = Field(default=100_000, gt=0)
    messages_per_minute: int = Field(default=60, gt=0)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_nested_delimiter="__", env_file_encoding="utf-8-sig", extra="ignore"
    )

    data_dir: Path = platformdirs.user_data_path("larkwise")
    models_dir: Path = platformdirs.user_cache_path("larkwise") / "models"
    host: str = "127.0.0.1"
    port: int = Field(default=8080, ge=0, le=65535)
    admins: Annotated[tuple[str, ...], NoDecode] = ()
    admin_token: SecretStr = SecretStr("")
    encoder: str = ""
    checker: str = ""
    database_url: SecretStr = SecretStr("")
    timezone: ZoneInfo = ZoneInfo("Asia/Shanghai")
    question_days: float = Field(default=7, gt=0)
    crisis_lines: str = ""
    arxiv_url: str = "https://arxiv.org"
    feishu: FeishuSettings = FeishuSettings()
    llm: LlmSettings = LlmSettings()
    search: SearchSettings = SearchSettings()
    sync: SyncSettings = SyncSettings()
    limits: LimitSettings = LimitSettings()

    @field_validator("admins", mode="before")
    @classmethod
    def _split_commas(cls, value: object) -> object:
        return value.replace(",", " ").replace("，", " ").split() if isinstance(value, str) else value

    @field_validator("data_dir", "models_dir")
    @classmethod
    def _expand_home(cls, value: Path) -> Path:
        return value.expanduser()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Put the arguments last: `load_settings` passes `larkwise.toml` that way."""
        return env_settings, dotenv_settings, init_settings


def setting_names(model: type[BaseModel] = Settings) -> Iterator[str]:
    """Every key in dotted form, such as `feishu.app_id`."""
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from (f"{name}.{inner}" for inner in setting_names(type(field.default)))
        else:
            yield name


def variable(name: str) -> str:
    """The environment variable of a dotted key."""
    return PREFIX + name.replace(".", "__").upper()


def _dotted(table: Mapping[str, Any]) -> Iterator[str]:
    for name, value in table.items():
        yield from (f"{name}.{inner}" for inner in _dotted(value)) if isinstance(value, dict) else [name]


def _refuse_unknown(given: list[str], known: list[str]) -> None:
    for name in given:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
            raise LarkwiseError(f"Unknown setting {name}. Did you mean {nearest}?")


def load_settings() -> Settings:
    try:
        table = tomllib.loads(SETTINGS_FILE.read_text("utf-8-sig")) if SETTINGS_FILE.exists() else {}
        variables = [name.upper() for name in (*os.environ, *dotenv_values(".env", encoding="utf-8-sig"))]
    except (OSError, ValueError) as error:
        raise LarkwiseError(f"Cannot read {SETTINGS_FILE} or .env, which must be UTF-8: {error}") from None
    known = list(setting_names())
    _refuse_unknown(list(_dotted(table)), known)
    _refuse_unknown([name for name in variables if name.startswith(PREFIX)], [variable(name) for name in known])
    try:
        return Settings(_env_file=".env", **table)  # type: ignore[call-arg]
    except ValidationError as error:
        fault = error.errors()[0]
        raise LarkwiseError(f"Bad value for {variable('.'.join(map(str, fault['loc'])))}: {fault['msg']}") from None
