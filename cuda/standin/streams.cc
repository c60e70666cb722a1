// Streams, events, capture and graphs. Streams never wait for each other.
#include <map>
#include <memory>
#include <thread>

#include "standin.h"

namespace standin {
namespace {

using Graph = std::vector<Work>;

struct Stream {
  std::vector<Work> waiting;
  std::unique_ptr<Graph> capture;
  bool spoiled = false;
};

std::map<CUstream, Stream> &streams() {
  static auto *all = [] {
    auto *made = new std::map<CUstream, Stream>;
    (*made)[nullptr]; // the default stream
    return made;
  }();
  return *all;
}

struct Event {
  CUstream stream;
  double milliseconds;
  bool is_recorded;
};
double now;

CUresult run_all(const Graph &works) {
  for (const Work &work : works)
    if (CUresult error = work()) return error;
  return CUDA_SUCCESS;
}

} // namespace

#define FIND(name, handle) \
  if (!streams().count(handle)) return refuse(CUDA_ERROR_INVALID_HANDLE, "%s: no such stream", __func__); \
  Stream &name = streams()[handle]

CUresult enqueue(CUstream handle, const char *kind, Work work) {
  FIND(stream, handle);
  trace(stream.capture ? "captured" : kind, 1);
  if (!stream.capture)
    if (CUresult error = outside_capture("work for another stream")) return error;
  (stream.capture ? *stream.capture : stream.waiting).push_back(std::move(work));
  return CUDA_SUCCESS;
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
    if (!stream.capture) continue;
    stream.spoiled = true;
    return refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "%s is forbidden during a capture", call);
  }
  return CUDA_SUCCESS;
}

void pass_time(const std::string &kernel) {
  const char *fastest = std::getenv("STANDIN_FASTEST");
  // Each takes so long that a trial needs no repeats.
  now += fastest && kernel.find(fastest) != std::string::npos
             ? 0.25
             : 1 + std::hash<std::string>()(kernel + std::to_string(setting("LUCK", 0))) % 16;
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
  return synchronise(reinterpret_cast<Event *>(event)->stream);
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent from, CUevent to) {
  ENTER;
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
