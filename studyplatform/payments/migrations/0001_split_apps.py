"""Moves models between apps. Their tables stay as they are."""

from decimal import Decimal

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import studyplatform.studies.codes


class Migration(migrations.Migration):
    dependencies = [
        ("fieldwork", "0003_pay_apart_from_status"),
        ("studies", "0004_erasure_names_its_record"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="Ledger",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        ("batches_made", models.PositiveIntegerField(default=0)),
                        (
                            "study",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to="studies.study",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "fieldwork_ledger",
                    },
                ),
                migrations.CreateModel(
                    name="Payee",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        (
                            "external_id",
                            models.CharField(
                                blank=True, help_text="Until it is purged.", max_length=254
                            ),
                        ),
                        (
                            "code",
                            models.CharField(
                                default=studyplatform.studies.codes.new_completion_code,
                                help_text="What they quote to be paid.",
                                max_length=40,
                            ),
                        ),
                        (
                            "status",
                            models.CharField(
                                blank=True,
                                help_text="Of their submission on Prolific, as last reconciled.",
                                max_length=30,
                            ),
                        ),
                        ("purge_at", models.DateTimeField(help_text="Set by erasure.", null=True)),
                        (
                            "cohort",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="payees",
                                to="studies.cohort",
                            ),
                        ),
                        (
                            "participant",
                            models.OneToOneField(
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="payee",
                                to="studies.participant",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "fieldwork_payee",
                    },
                ),
                migrations.CreateModel(
                    name="PaymentBatch",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        ("number", models.PositiveIntegerField(help_text="Within the study.")),
                        ("currency", models.CharField(max_length=3)),
                        (
                            "status",
                            models.CharField(
                                choices=[
                                    ("made", "Not marked as paid"),
                                    ("paid", "Paid"),
                                    ("cancelled", "Cancelled"),
                                ],
                                default="made",
                                max_length=10,
                            ),
                        ),
                        ("made_at", models.DateTimeField(auto_now_add=True)),
                        ("downloads", models.PositiveIntegerField(default=0)),
                        ("first_downloaded_at", models.DateTimeField(null=True)),
                        (
                            "settled_at",
                            models.DateTimeField(
                                help_text="When it was paid or cancelled.", null=True
                            ),
                        ),
                        (
                            "cohort",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="payment_batches",
                                to="studies.cohort",
                            ),
                        ),
                        (
                            "made_by",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                    ],
                    options={
                        "verbose_name_plural": "payment batches",
                        "db_table": "fieldwork_paymentbatch",
                    },
                ),
                migrations.CreateModel(
                    name="FinalEarnings",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        (
                            "base",
                            models.DecimalField(
                                decimal_places=2, default=Decimal("0"), max_digits=14
                            ),
                        ),
                        (
                            "bonus",
                            models.DecimalField(
                                decimal_places=2, default=Decimal("0"), max_digits=14
                            ),
                        ),
                        (
                            "top_up",
                            models.DecimalField(
                                decimal_places=2, default=Decimal("0"), max_digits=14
                            ),
                        ),
                        ("currency", models.CharField(max_length=3)),
                        (
                            "payee",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="final_earnings",
                                to="payments.payee",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name_plural": "final earnings",
                        "db_table": "fieldwork_finalearnings",
                        "constraints": [
                            models.UniqueConstraint(fields=("payee", "currency"), name="final_once")
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Payment",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        (
                            "base",
                            models.DecimalField(
                                decimal_places=2, default=Decimal("0"), max_digits=14
                            ),
                        ),
                        (
                            "bonus",
                            models.DecimalField(
                                decimal_places=2, default=Decimal("0"), max_digits=14
                            ),
                        ),
                        (
                            "top_up",
                            models.DecimalField(
                                decimal_places=2, default=Decimal("0"), max_digits=14
                            ),
                        ),
                        (
                            "payee",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="payments",
                                to="payments.payee",
                            ),
                        ),
                        (
                            "batch",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="payments",
                                to="payments.paymentbatch",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "fieldwork_payment",
                        "constraints": [
                            models.UniqueConstraint(fields=("batch", "payee"), name="one_line_each")
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="TopUp",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        ("currency", models.CharField(max_length=3)),
                        (
                            "amount",
                            models.DecimalField(
                                decimal_places=2, default=Decimal("0"), max_digits=14
                            ),
                        ),
                        (
                            "adjusted",
                            models.DecimalField(
                                decimal_places=2, default=Decimal("0"), max_digits=14
                            ),
                        ),
                        (
                            "cohort",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="top_ups",
                                to="studies.cohort",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "fieldwork_topup",
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("cohort", "currency"), name="one_top_up"
                            )
                        ],
                    },
                ),
            ]
        )
    ]
