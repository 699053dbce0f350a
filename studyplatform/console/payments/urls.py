from django.urls import path

from studyplatform.console.monitor import participants
from studyplatform.console.payments import views

in_a_study = [
    path("payment/", views.payment, name="payment"),
    path("payment/people/", views.people, name="payment_people"),
    path("payment/top-up/", views.top_up, name="payment_top_up"),
    path("payment/batches/", views.make_batch, name="payment_make_batch"),
    path("payment/batches/<int:number>/", views.batch, name="payment_batch"),
    path("payment/batches/<int:number>/download/", views.download, name="payment_download"),
    path("payment/batches/<int:number>/paid/", views.mark_paid, name="payment_mark_paid"),
    path("payment/batches/<int:number>/unpaid/", views.unmark_paid, name="payment_unmark_paid"),
    path("payment/batches/<int:number>/cancel/", views.cancel, name="payment_cancel"),
    path("payment/reconcile/", views.preview, name="reconcile"),
    path("payment/reconcile/apply/", views.apply, name="reconcile_apply"),
    path("participants/<slug:pseudonym>/erase/", participants.erase, name="erase"),
]
