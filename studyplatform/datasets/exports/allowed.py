"""All that a public dataset may hold. A new column is private until listed.

Never list free text, a date or a time of day: each can tell who someone is.
"""

from studyplatform.studies.spec.questions import Check, Question

# By table, separated by white space. `cohort` and `reason` have a public form, their `in_public`.
PUBLIC_COLUMNS = {
    "baselines": """
        game level baseline n_reached n_completed seed rule ci_low ci_high ci_note km_median
        completion_rate completion_low completion_high q1 median q3 median_seconds median_resets
        fewest_known execution exploration
    """,
    "games": """
        game seed levels installed n_played n_beaten solve_rate solve_low solve_high
        beaten_by_two metadata metadata_withheld n_cut_short
    """,
    "runs": """
        run participant cohort cohort_kind outcome allows_release game position purpose verdict
        verdict_reasons identity_basis played_before blind in_baseline excluded_because actions
        levels_completed level_actions end_reason paused_seconds hidden_seconds
        longest_hidden_seconds replay game_hash engine_version seed policy protocol_version
        consent_version trials_allowed asks_rule
    """,
    "levels": """
        run game level actions completed resets seconds seed in_baseline
    """,
    "actions": """
        run game number level action x y state levels_completed elapsed_seconds think_ms device
        patterns frame_hash in_baseline edit
    """,
    "exclusions": """
        run game exclusion reason
    """,
    "participants": """
        participant cohort cohort_kind identity_basis protocol_version consent_version blind
        outcome allows_release
    """,
    "answers": """
        participant stage turn run game key question answer accepted protocol_version
    """,
    "task_sets": """
        task_set trials_allowed n_tasks n_tasks_attempted n_people n_runs
        fraction_of_tasks_solved ci_low ci_high like_tasks_ci_low like_tasks_ci_high
        fraction_by_trial n_interrupted n_never_begun drop_out_low drop_out_high solved_by_one
        solved_by_two
    """,
    "tasks": """
        task_set trials_allowed task_id task n_attempted n_solved n_interrupted solve_rate
        solve_low solve_high n_solved_by_trial median_seconds median_seconds_solved median_edits
        median_edits_solved
    """,
    "wrong_answers": """
        task_set trials_allowed task_id test_input rank n_people grid
    """,
    "task_runs": """
        run participant task_set task_id task trials_allowed solved solved_on_trial
        test_inputs_solved trials_used interrupted seconds edits in_results imported_player
    """,
    "task_trials": """
        run task test_input trial number correct grid in_results
    """,
}


def may_publish_answers_to(question: Check | Question | None) -> bool:
    """A check is a choice. An answer to a question that is not known could be anything."""
    if isinstance(question, Question):
        return question.behaviour.is_public
    return isinstance(question, Check)
