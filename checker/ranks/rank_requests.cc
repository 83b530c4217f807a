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

std::string EncodeRequest(const RankRequest& request) {
  return WireWriter()
      .Number(static_cast<uint64_t>(request.operation))
      .Items(request.numbers)
      .Text(request.bytes)
      .bytes();
}

RankRequest DecodeRequest(std::string_view bytes) {
  WireReader reader(bytes);
  return {static_cast<RankOperation>(reader.Number()), reader.Items<uint64_t>(),
          std::string(reader.Text())};
}

std::string EncodeReply(const RankReply& reply) {
  WireWriter writer;
  WriteStatus(reply.status, writer);
  writer.Items(reply.numbers).Text(reply.bytes).Number(reply.busy ? 1 : 0);
  WriteStatus(reply.limit, writer);
  WriteCoverage(reply.coverage, writer);
  return writer.Number(reply.states)
      .Number(reply.transitions)
      .Number(reply.memory_bytes)
      .Number(reply.peak_rss_bytes)
      .Number(reply.sent_bytes)
      .bytes();
}

RankReply DecodeReply(std::string_view bytes) {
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
