"""Makes, changes and revokes keys. Only a secret's hash is stored."""

import hashlib
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from studyplatform.accounts.audit_log import audit
from studyplatform.accounts.models import Staff
from studyplatform.agents.denials import BadKey, Forbidden, TooFast
from studyplatform.agents.games import playable_game_named, reference_to
from studyplatform.agents.models import ApiKey, OfferedRelease, Scorecard
from studyplatform.agents.models.keys import DEFAULT_RATE
from studyplatform.agents.services.cards import close_card
from studyplatform.catalog.models import Game, GameVersion
from studyplatform.results.models import Release

ANONYMOUS_KEYS_PER_HOUR = 100
MAX_NAME_LENGTH = 80
MAX_CUT_OFF = 1000


@dataclass(frozen=True)
class Terms:
    """What staff decide about a key. Cards that are open keep the terms that they began with."""

    rate: int = DEFAULT_RATE
    cut_off: float | None = None
    release: Release | None = None
    grants: Collection[Game] = ()
    only: Collection[Game] | None = None  # or else every game that is not held out, later ones too


@dataclass(frozen=True)
class NewKey:
    """The only moment at which the secret is known."""

    key: ApiKey
    secret: str


@transaction.atomic
def make_key(name: str, terms: Terms, *, actor: Staff | None) -> NewKey:
    name = " ".join(name.split())
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise ValidationError(f"A key’s name has 1 to {MAX_NAME_LENGTH} printable characters.")
    new = _create(name=name, made_by=actor)
    audit(actor, "make_api_key", _subject(new.key), **_apply(new.key, terms))
    return new


@transaction.atomic
def change_terms(key: ApiKey, terms: Terms, *, actor: Staff | None) -> None:
    if ApiKey.objects.select_for_update(no_key=True).get(pk=key.pk).revoked_at:
        raise ValidationError("This key has been revoked, so its terms stay as they were.")
    audit(actor, "change_api_key", _subject(key), **_apply(key, terms))


def revoke_key(key: ApiKey, *, actor: Staff | None) -> None:
    """Its open cards close, so a run under way takes no further action."""
    with transaction.atomic():
        if ApiKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now()):
            audit(actor, "revoke_api_key", _subject(key))
    for card in key.cards.filter(closed_at=None).order_by("pk"):
        close_card(card, Scorecard.Closing.REVOKED)


def make_anonymous_key() -> NewKey:
    if not settings.ANONYMOUS_KEYS:
        raise Forbidden("This server gives no anonymous keys. Ask its staff for a key.")
    recent = ApiKey.objects.filter(anonymous=True, made_at__gt=timezone.now() - timedelta(hours=1))
    if recent.count() >= ANONYMOUS_KEYS_PER_HOUR:
        wait = recent.earliest("made_at").made_at + timedelta(hours=1) - timezone.now()
        used_up = f"This hour’s {ANONYMOUS_KEYS_PER_HOUR} anonymous keys are used up."
        raise TooFast(used_up, wait.total_seconds())
    return _create(name="Anonymous", anonymous=True)


def key_with(secret: str) -> ApiKey:
    key = ApiKey.objects.filter(secret_hash=_hashed(secret)).first()
    if key is None:
        raise BadKey("The X-API-Key header holds no key of this server.")
    if key.revoked_at:
        raise BadKey("This key has been revoked.")
    if key.anonymous and not settings.ANONYMOUS_KEYS:
        raise BadKey("This server no longer takes anonymous keys.")
    return key


def download_source(key: ApiKey, game_id: str) -> str:
    version = playable_game_named(key, game_id).version
    if version.game.visibility != Game.Visibility.PUBLIC:
        raise Forbidden(
            f"The source of {version.identifier} is not public. Play it here, in ONLINE mode."
        )
    key.downloads.get_or_create(game=version.game)
    return GameVersion.objects.values_list("source", flat=True).get(pk=version.pk)


@transaction.atomic
def offer_release(release: Release, *, actor: Staff | None) -> None:
    """Let any key be scored against it, and so read its baselines for the games that it sees."""
    if OfferedRelease.objects.get_or_create(release=release)[1]:
        audit(actor, "offer_release", f"study:{release.study}", release=release.name)


@transaction.atomic
def withdraw_offer(release: Release, *, actor: Staff | None) -> None:
    """No new card is pinned to it. Those that are keep their baselines."""
    if OfferedRelease.objects.filter(release=release).delete()[0]:
        ApiKey.objects.filter(release=release).update(release=None)
        audit(actor, "withdraw_release_offer", f"study:{release.study}", release=release.name)


def _create(**fields: object) -> NewKey:
    secret = f"sp_{secrets.token_hex(20)}"
    return NewKey(
        ApiKey.objects.create(secret_hash=_hashed(secret), hint=secret[:9], **fields), secret
    )


def _apply(key: ApiKey, terms: Terms) -> dict[str, object]:
    """Returns what the audit log is to hold."""
    if terms.cut_off is not None and not 1 <= terms.cut_off <= MAX_CUT_OFF:
        raise ValidationError(f"A cut-off is a multiple of the baseline from 1 to {MAX_CUT_OFF}.")
    if terms.release and not OfferedRelease.objects.filter(release=terms.release).exists():
        raise ValidationError(f"{reference_to(terms.release)} is not offered to agents.")
    if terms.only is not None and not (terms.only or terms.grants):
        raise ValidationError("This key would reach no game. Choose at least one.")
    for game in terms.only or ():
        if game.visibility == Game.Visibility.HELD_OUT and game not in terms.grants:
            raise ValidationError(f"{game} is held out, so a key reaches it only by a grant.")
    key.rate, key.cut_off, key.release = terms.rate, terms.cut_off, terms.release
    key.narrowed = terms.only is not None
    key.save(update_fields=["rate", "cut_off", "release", "narrowed"])
    key.only.set(terms.only or ())
    key.grants.set(terms.grants)
    return {
        "rate": terms.rate,
        "cut_off": terms.cut_off,
        "release": reference_to(terms.release) if terms.release else None,
        "grants": sorted(game.name for game in terms.grants),
        "only": None if terms.only is None else sorted(game.name for game in terms.only),
    }


def _subject(key: ApiKey) -> str:
    return f"key:{key.name} ({key.hint}…)"


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


# A key's rate, as a token bucket in the database, so that processes share it. It holds a minute's
# worth. Once that is spent, requests wait their turn rather than fail, since the toolkit never
# tries again, and the official harnesses then give the game up.


_MINUTE = timedelta(minutes=1)
LONGEST_WAIT = timedelta(seconds=5)  # the toolkit gives up after ten


@dataclass
class RequestAllowance:
    requests: int  # none if their turn is too far off
    turn_at: datetime


@transaction.atomic
def draw_allowance(key_id: int) -> RequestAllowance:
    """A second's worth at a time, which spares most requests a write."""
    key = ApiKey.objects.select_for_update(no_key=True).get(pk=key_id)
    now = timezone.now()
    if not key.rate:  # staff have just lifted the limit
        return RequestAllowance(1, now)
    requests = max(1, key.rate // 60)
    key.refilled_at = max(key.refilled_at or now, now) + _MINUTE * requests / key.rate
    turn_at = key.refilled_at - _MINUTE
    if turn_at > now + LONGEST_WAIT:
        return RequestAllowance(0, turn_at)
    key.save(update_fields=["refilled_at"])
    return RequestAllowance(requests, turn_at)
