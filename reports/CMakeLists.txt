# Turns outcomes into text, JSON, HTML, JUnit and SARIF. report.h is the way in.

cqcheck_library(reports
  SOURCES
    audit_report.cc campaign_report.cc json.cc report.cc
    document/compose.cc document/compose_run.cc document/document_file.cc
    document/long_traces.cc document/state_changes.cc
    formats/formats.cc formats/junit.cc formats/markup.cc formats/sarif.cc
    html/code.cc html/diagram.cc html/html_report.cc html/plot.cc
    review/compose_review.cc review/hunk_text.cc review/review_causes.cc
    review/review_commands.cc review/review_json.cc review/review_summary.cc
    review/review_text.cc
    text/assumption_text.cc text/cause_text.cc text/code_text.cc
    text/comparison_text.cc text/model_text.cc text/page.cc text/replay_text.cc
    text/reproducer.cc text/result_text.cc text/trace_text.cc
  DEPS cqcheck_files absl::str_format absl::time nlohmann_json::nlohmann_json)
set_source_files_properties(formats/sarif.cc PROPERTIES
  COMPILE_DEFINITIONS CQCHECK_VERSION="${PROJECT_VERSION}")

# The page's style and script go into the program. Doing so while configuring
# lets the linter run before a build.
foreach(kind css js)
  file(READ html/report.${kind} report_${kind})
  set_property(DIRECTORY APPEND PROPERTY
    CMAKE_CONFIGURE_DEPENDS html/report.${kind})
endforeach()
configure_file(html/assets.h.in generated/reports/html/assets.h @ONLY)
target_include_directories(cqcheck_reports PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR}/generated)

cqcheck_test(reports
  SOURCES formats/formats_test.cc reports_test.cc review/review_report_test.cc
  DEPS cqcheck_reports)
# The browser runs the same page whatever built it, so once is enough.
if(CQCHECK_TESTS AND NOT CQCHECK_SANITIZE)
  cqcheck_test(browser
    SOURCES html/browser_test.cc
    DEPS cqcheck_files cqcheck_reports
    NEEDS toy_model toy_program)
  set_tests_properties(browser PROPERTIES
    LABELS slow SKIP_REGULAR_EXPRESSION "no chromium on PATH")
endif()
