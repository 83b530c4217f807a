#include "checker/ranks/rank_requests.h"

#include "core/wire.h"

namespace cq {
namespace {

void WriteStatus(const absl::Status& status, WireWriter& writer) {
  writer.Number(static_cast<uint64_t>(status.code()))
      .Text(std::string(status.message()));
}

absl::Status ReadStatus(WireReader& reader) {
  return {static_cast<absl::StatusCode>(reader.Number()),
          std::string(reader.Text())};
}

}  // namespace

std::string EncodeOrder(const RankRequest& order) {
  return WireWriter()
      .Number(static_cast<uint64_t>(order.task))
      .Items(order.numbers)
      .Text(order.bytes)
      .bytes();
}

RankRequest DecodeOrder(std::string_view bytes) {
  WireReader reader(bytes);
  return {static_cast<Task>(reader.Number()), reader.Items<uint64_t>(),
          std::string(reader.Text())};
}

std::string EncodeAnswer(const RankReply& answer) {
  WireWriter writer;
  WriteStatus(answer.status, writer);
  writer.Items(answer.numbers).Text(answer.bytes).Number(answer.busy ? 1 : 0);
  WriteStatus(answer.limit, writer);
  WriteCoverage(answer.coverage, writer);
  return writer.Number(answer.states)
      .Number(answer.transitions)
      .Number(answer.memory_bytes)
      .Number(answer.peak_rss_bytes)
      .Number(answer.sent_bytes)
      .bytes();
}

RankReply DecodeAnswer(std::string_view bytes) {
  WireReader reader(bytes);
  return {.status = ReadStatus(reader),
          .numbers = reader.Items<uint64_t>(),
          .bytes = std::string(reader.Text()),
          .busy = reader.Number() != 0,
          .limit = ReadStatus(reader),
          .coverage = ReadCoverage(reader),
          .states = reader.Number(),
          .transitions = reader.Number(),
          .memory_bytes = reader.Number(),
          .peak_rss_bytes = reader.Number(),
          .sent_bytes = reader.Number()};
}

}  // namespace cq
