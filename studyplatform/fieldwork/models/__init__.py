from studyplatform.fieldwork.models.lab import Incident, Reservation, RoomPause, Sitting
from studyplatform.fieldwork.models.payments import (
    FinalEarnings,
    Ledger,
    Payee,
    Payment,
    PaymentBatch,
    TopUp,
)
from studyplatform.fieldwork.models.previews import Preview
from studyplatform.fieldwork.models.tally import RunTally
from studyplatform.fieldwork.models.uptime import Uptime

__all__ = [
    "FinalEarnings",
    "Incident",
    "Ledger",
    "Payee",
    "Payment",
    "PaymentBatch",
    "Preview",
    "Reservation",
    "RoomPause",
    "RunTally",
    "Sitting",
    "TopUp",
    "Uptime",
]
