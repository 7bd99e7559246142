#!/usr/bin/env bash
# Runs tests that reach every kind of allocation, on the server on PATH under Valgrind.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

need_rust python3 valgrind
use_system_server
need_python_packages -r tests/requirements.txt
scripts/build.sh

IRONBLOOM_SERVERS=$server .venv/bin/pytest -n 2 --valgrind \
    tests/test_golden.py::test_{a_file,dump_payloads} \
    tests/test_hostile.py::test_{forged_headers,forged_payloads,every_truncation_of_a_payload} \
    tests/test_chunks.py::test_{every_form_copies_exactly,a_live_filter_takes_no_chunk_but_a_resent_last_one} \
    tests/test_merge.py::test_{every_pair_of_forms_merges_or_is_refused_whole,a_refusal_late_in_the_list_changes_nothing} \
    tests/test_replication.py::test_other_settings_give_identical_filters \
    tests/test_limits.py::test_growth_past_a_limit_refuses_the_item_and_keeps_the_filter \
    tests/test_features.py::test_clear_keeps_parameters_and_ttl \
    tests/test_redisbloom_data.py::test_by_restore \
    tests/test_settings.py::test_config_set_survives_a_rewrite \
    tests/test_replies.py
