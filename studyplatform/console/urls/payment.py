from django.urls import path

from studyplatform.console.views import erasure, payment, reconciliation

in_a_study = [
    path("payment/", payment.payment, name="payment"),
    path("payment/people/", payment.people, name="payment_people"),
    path("payment/top-up/", payment.top_up, name="payment_top_up"),
    path("payment/batches/", payment.make_batch, name="payment_make_batch"),
    path("payment/batches/<int:number>/", payment.batch, name="payment_batch"),
    path("payment/batches/<int:number>/download/", payment.download, name="payment_download"),
    path("payment/batches/<int:number>/paid/", payment.mark_paid, name="payment_mark_paid"),
    path("payment/batches/<int:number>/unpaid/", payment.unmark_paid, name="payment_unmark_paid"),
    path("payment/batches/<int:number>/cancel/", payment.cancel, name="payment_cancel"),
    path("payment/reconcile/", reconciliation.preview, name="reconcile"),
    path("payment/reconcile/apply/", reconciliation.apply, name="reconcile_apply"),
    path("participants/<slug:pseudonym>/erase/", erasure.erase, name="erase"),
]
