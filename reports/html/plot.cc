// A campaign's coverage over time. Most of it is gained in the first seconds of
// a campaign, so time is on a logarithmic axis.

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "reports/html/parts.h"

namespace cq {
namespace {

// The plotted area, within a picture of 480 by 230.
constexpr double kLeft = 58;
constexpr double kRight = 456;
constexpr double kTop = 14;
constexpr double kBottom = 186;
constexpr double kLabelWidth = 46;
constexpr double kEarliestSeconds = 0.1;

// The least of 1, 2, 5, 10, 20... that is at least `least`.
double RoundStep(double least) {
  for (double power = 1;; power *= 10) {
    for (const double digit : {1, 2, 5}) {
      if (digit * power >= least) {
        return digit * power;
      }
    }
  }
}

std::string TimeText(double seconds) {
  return absl::FormatDuration(
      absl::Trunc(absl::Seconds(seconds),
                  seconds < 10 ? absl::Milliseconds(100) : absl::Seconds(1)));
}

class Plot {
 public:
  explicit Plot(const std::vector<Document::Point>& points) {
    double most = 1;
    for (const Document::Point& point : points) {
      first_seconds_ =
          std::clamp(point.seconds, kEarliestSeconds, first_seconds_);
      last_seconds_ = std::max(last_seconds_, point.seconds);
      most = std::max(most, point.coverage);
    }
    step_ = RoundStep(most / 5);
    steps_ = static_cast<int>(std::ceil(most / step_));
  }

  double X(double seconds) const {
    return std::lerp(kLeft, kRight,
                     std::log(std::max(seconds / first_seconds_, 1.0)) /
                         std::log(last_seconds_ / first_seconds_));
  }

  double Y(double coverage) const {
    return std::lerp(kBottom, kTop, coverage / (step_ * steps_));
  }

  std::string Axes() const {
    std::string svg;
    for (int i = 0; i <= steps_; ++i) {
      absl::StrAppendFormat(
          &svg,
          R"(<path class="rule" d="M%g %.1fH%g"/><text x="%g" y="%.1f" text-anchor="end">%.0f</text>)",
          kLeft, Y(i * step_), kRight, kLeft - 8, Y(i * step_) + 4, i * step_);
    }
    double free = 0;
    for (const double seconds : {1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600,
                                 7200, 14400, 28800, 86400, 604800}) {
      if (seconds <= last_seconds_ && X(seconds) >= free) {
        absl::StrAppendFormat(
            &svg,
            R"(<path class="rule" d="M%.1f %gv5"/><text x="%.1f" y="%g" text-anchor="middle">%s</text>)",
            X(seconds), kBottom, X(seconds), kBottom + 19, TimeText(seconds));
        free = X(seconds) + kLabelWidth;
      }
    }
    absl::StrAppendFormat(
        &svg,
        R"(<text x="%g" y="%g" text-anchor="middle">time, on a logarithmic scale</text>)",
        (kLeft + kRight) / 2, kBottom + 38);
    return svg;
  }

 private:
  double first_seconds_ = 1;
  double last_seconds_ = 2;
  double step_ = 1;
  int steps_ = 1;
};

}  // namespace

std::string PlotHtml(const std::vector<Document::Point>& points) {
  if (points.empty()) {
    return "";
  }
  const Plot plot(points);
  std::string line;
  std::string dots;
  Lines figures;
  for (const Document::Point& point : points) {
    const double x = plot.X(point.seconds);
    const double y = plot.Y(point.coverage);
    figures.push_back(absl::StrFormat("%.0f after %s", point.coverage,
                                      TimeText(point.seconds)));
    absl::StrAppendFormat(&line, "%.1f,%.1f ", x, y);
    absl::StrAppendFormat(
        &dots,
        R"(<circle cx="%.1f" cy="%.1f" r="3"><title>%s</title></circle>)", x, y,
        figures.back());
  }
  const std::string caption =
      "Edges of the model's code plus abstract states: " + figures.back() + ".";
  return absl::StrCat(
      R"(<figure class="plot"><svg viewBox="0 0 480 230" role="img" aria-label=")",
      caption, "\">", plot.Axes(), "<polyline points=\"", line, "\"/>", dots,
      "</svg>", TextElement("figcaption", "dim", caption), "</figure>\n",
      FoldedText("The figures", figures));
}

}  // namespace cq
