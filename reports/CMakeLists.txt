cqcheck_library(reports
  SOURCES
    comparison_text.cc
    campaign_report.cc json.cc
    model_text.cc
    page.cc
    reliance_text.cc
    replay_text.cc
    result_text.cc
    story_text.cc
  DEPS cqcheck_core absl::str_format nlohmann_json::nlohmann_json)
cqcheck_test(reports SOURCES reports_test.cc DEPS cqcheck_reports)
