"""Moves models between apps. Their tables stay as they are."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("analysis", "0003_imports_own_what_they_state"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveConstraint(
                    model_name="export",
                    name="one_unfinished_export_per_study",
                ),
                migrations.RemoveConstraint(
                    model_name="export",
                    name="one_running_export",
                ),
                migrations.RemoveConstraint(
                    model_name="flag",
                    name="flagged_once",
                ),
                migrations.RemoveConstraint(
                    model_name="flag",
                    name="no_rule_on_performance",
                ),
                migrations.RemoveConstraint(
                    model_name="handexclusion",
                    name="excludes_a_run_or_a_participant",
                ),
                migrations.RemoveConstraint(
                    model_name="handexclusion",
                    name="exclusion_says_why",
                ),
                migrations.RemoveConstraint(
                    model_name="handexclusion",
                    name="run_excluded_once",
                ),
                migrations.RemoveConstraint(
                    model_name="handexclusion",
                    name="participant_excluded_once",
                ),
                migrations.RemoveField(
                    model_name="inspection",
                    name="run",
                ),
                migrations.RemoveField(
                    model_name="settledreport",
                    name="by",
                ),
                migrations.RemoveField(
                    model_name="settledreport",
                    name="report",
                ),
                migrations.RemoveField(
                    model_name="upload",
                    name="confirmed_by",
                ),
                migrations.RemoveField(
                    model_name="upload",
                    name="made_by",
                ),
                migrations.RemoveField(
                    model_name="upload",
                    name="runs",
                ),
                migrations.RemoveField(
                    model_name="upload",
                    name="study",
                ),
            ]
        )
    ]
