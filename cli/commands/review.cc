// cqcheck review PATCH... --kernel DIR: from a mailed series to a reply.

#include "cli/command.h"
#include "cli/options.h"
#include "cli/series_review.h"

namespace cq {
namespace {

class ReviewCommand final : public Command {
 public:
  void Declare(Arguments& arguments) override {
    kernel::ChangeRequest& request = series_.request;
    arguments.Operands("PATCH",
                       "An mbox, patch files, - for standard input, or A..B",
                       request.inputs);
    arguments.Value("--kernel", "DIR", "The kernel source tree that it is for",
                    request.tree, ParseText);
    arguments.Values("--patch", "FILE",
                     "Apply this first, and do not review it (repeatable)",
                     request.base_patches, ParseText);
    arguments.Values("--harness", "NAME",
                     "Use this harness, or this C file (repeatable)",
                     series_.harnesses, ParseText);
    settings_.Declare(arguments);
    search_.Declare(arguments);
  }

  absl::StatusOr<Report> Run(Session& session) override {
    session.KeepResult();
    if (series_.request.tree.empty()) {
      return absl::InvalidArgumentError(
          "review needs the kernel source tree that the series is for: add "
          "--kernel DIR");
    }
    CQ_ASSIGN_OR_RETURN(const Review review,
                        ReviewSeries(session, series_, settings_, search_));
    return ReportOf(session.NewPage(), review);
  }

 private:
  SeriesOptions series_;
  SettingsOptions settings_;
  CheckFlags search_;
};

}  // namespace

std::unique_ptr<Command> NewReviewCommand() {
  return std::make_unique<ReviewCommand>();
}

}  // namespace cq
