// Streams, events, capture and graphs. Streams never wait for each other.
#include <fnmatch.h>

#include <map>
#include <memory>
#include <thread>

#include "standin.h"

namespace standin {
namespace {

using Graph = std::vector<Work>;

struct Stream {
  int card = current_card();
  std::vector<Work> waiting;
  std::unique_ptr<Graph> capture;
  bool spoiled = false;
};

std::map<CUstream, Stream> &streams() {
  static auto *all = new std::map<CUstream, Stream>;
  return *all;
}

// The null handle is the default stream of this thread's card.
Stream *find_stream(CUstream handle) {
  if (!handle) return &streams()[reinterpret_cast<CUstream>(uintptr_t(current_card()) + 1)];
  const auto found = streams().find(handle);
  return found != streams().end() && found->second.card == current_card() ? &found->second : nullptr;
}

struct Event {
  CUstream stream;
  double milliseconds;
  bool is_recorded;
};
double now;

// Events read a clock that each kernel moves on by an amount that follows from its name and STANDIN_LUCK. It is least
// for a name that has STANDIN_FASTEST in it.
void pass_time(const std::string &kernel) {
  const char *fastest = text_setting("FASTEST");
  // Each takes so long that a trial needs no repeats.
  now += fastest && kernel.find(fastest) != std::string::npos
             ? 0.25
             : 1 + std::hash<std::string>()(kernel + std::to_string(setting("LUCK", 0))) % 16;
}

CUresult run_all(const Graph &works) {
  for (const Work &work : works)
    if (CUresult error = work()) return error;
  return CUDA_SUCCESS;
}

} // namespace

#define FIND(name, handle) \
  if (!find_stream(handle)) return refuse(CUDA_ERROR_INVALID_HANDLE, "%s: no such stream on this card", __func__); \
  Stream &name = *find_stream(handle)

CUresult enqueue(CUstream handle, const char *kind, Work work) {
  FIND(stream, handle);
  trace(stream.capture ? "captured" : kind, 1);
  if (!stream.capture)
    if (CUresult error = outside_capture("work for another stream")) return error;
  (stream.capture ? *stream.capture : stream.waiting).push_back(std::move(work));
  return CUDA_SUCCESS;
}

CUresult enqueue_kernel(CUstream handle, const std::string &name, Work work) {
  const char *pattern = text_setting("WRONG_KERNEL", current_card());
  const bool is_wrong = pattern && fnmatch(pattern, name.c_str(), 0) == 0;
  return enqueue(handle, "launches", [=] {
    pass_time(name), log_kernel("ran", name);
    return is_wrong ? run_wrongly(work) : work();
  });
}

CUresult synchronise(CUstream handle) {
  FIND(stream, handle);
  if (CUresult error = outside_capture("synchronising")) return error;
  trace("waits", 1);
  CUresult result;
  // On a thread of its own, away from Go's signals and stack checks.
  std::thread([&] { result = run_all(stream.waiting); }).join();
  stream.waiting.clear();
  if (result) poison(result);
  return result;
}

CUresult outside_capture(const char *call) {
  for (auto &[handle, stream] : streams()) {
    if (!stream.capture || stream.card != current_card()) continue;
    stream.spoiled = true;
    return refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "%s is forbidden during a capture", call);
  }
  return CUDA_SUCCESS;
}

bool is_capturing(CUstream handle) { return streams().count(handle) && streams()[handle].capture; }

} // namespace standin

using namespace standin;

CUresult cuStreamCreate(CUstream *handle, unsigned flags) {
  ENTER;
  if (flags != CU_STREAM_NON_BLOCKING) return refuse(CUDA_ERROR_NOT_SUPPORTED, "blocking streams are not modelled");
  static uintptr_t count;
  streams()[*handle = reinterpret_cast<CUstream>(0x5b00000000000000 + ++count)];
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream handle) {
  ENTER;
  return handle && streams().erase(handle) ? CUDA_SUCCESS : refuse(CUDA_ERROR_INVALID_HANDLE, "destroying no stream");
}

CUresult cuStreamSynchronize(CUstream handle) {
  ENTER;
  return synchronise(handle);
}

CUresult cuEventCreate(CUevent *event, unsigned) {
  ENTER;
  return *event = reinterpret_cast<CUevent>(new Event{}), CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) { return delete reinterpret_cast<Event *>(event), CUDA_SUCCESS; }

CUresult cuEventRecord(CUevent handle, CUstream stream) {
  ENTER;
  Event *event = reinterpret_cast<Event *>(handle);
  *event = {stream, 0, false};
  return enqueue(stream, "events", [=] { return *event = {stream, now, true}, CUDA_SUCCESS; });
}

CUresult cuEventSynchronize(CUevent event) {
  ENTER;
  trace("sleeps", 1);
  return synchronise(reinterpret_cast<Event *>(event)->stream);
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent from, CUevent to) {
  ENTER;
  trace("timings", 1);
  const Event &start = *reinterpret_cast<Event *>(from), &end = *reinterpret_cast<Event *>(to);
  if (!start.is_recorded || !end.is_recorded) return refuse(CUDA_ERROR_NOT_READY, "an event has not happened yet");
  return *milliseconds = end.milliseconds - start.milliseconds, CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode) {
  ENTER;
  FIND(stream, handle);
  if (!handle || stream.capture) return refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "this stream cannot start a capture");
  stream.capture = std::make_unique<Graph>();
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *graph) {
  ENTER;
  FIND(stream, handle);
  std::unique_ptr<Graph> captured = std::move(stream.capture);
  *graph = nullptr;
  if (std::exchange(stream.spoiled, false) || !captured) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  *graph = reinterpret_cast<CUgraph>(captured.release());
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long) {
  ENTER;
  *executable = reinterpret_cast<CUgraphExec>(new Graph(*reinterpret_cast<Graph *>(graph)));
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream handle) {
  ENTER;
  return enqueue(handle, "graph launches", [graph = reinterpret_cast<Graph *>(executable)] { return run_all(*graph); });
}

CUresult cuGraphDestroy(CUgraph graph) { return delete reinterpret_cast<Graph *>(graph), CUDA_SUCCESS; }
CUresult cuGraphExecDestroy(CUgraphExec executable) { return delete reinterpret_cast<Graph *>(executable), CUDA_SUCCESS; }
