from studyplatform.fieldwork.models.lab import Incident, Reservation, RoomPause, Sitting

__all__ = ["Incident", "Reservation", "RoomPause", "Sitting"]
