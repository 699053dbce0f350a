"""The kinds of value from which a study is described."""

from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True)


def _plain(text: str) -> str:
    if "\0" in text:
        raise ValueError("It holds a null character.")
    return text.replace("\r\n", "\n").strip()


type Line = Annotated[str, StringConstraints(max_length=500), AfterValidator(_plain)]
type FilledLine = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=500),
    AfterValidator(_plain),
]
type Prose = Annotated[str, StringConstraints(max_length=50_000), AfterValidator(_plain)]
type Key = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
type Minutes = Annotated[float, Field(gt=0, le=1440)]
type Money = Annotated[
    Decimal,
    Field(ge=0, max_digits=8, decimal_places=2),
    AfterValidator(lambda amount: amount.quantize(Decimal("0.01"))),
]
