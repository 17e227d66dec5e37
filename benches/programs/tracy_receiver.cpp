// Stands in for Tracy's viewer, which the crate lacks: takes a client's stream and prints its number of zone events.
#include <common/TracyProtocol.hpp>
#include <common/TracyQueue.hpp>
#include <common/TracySocket.hpp>
#include <common/tracy_lz4.hpp>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <unistd.h>
#include <vector>

using namespace tracy;

namespace {

constexpr int TIMEOUT_MS = 30000;

using Frame = std::vector<char>;

[[noreturn]] void fail(const char *cause) {
    std::fprintf(stderr, "%s\n", cause);
    std::exit(1);
}

void receive(Socket &client, void *buffer, size_t size) {
    if (!client.ReadRaw(buffer, int(size), TIMEOUT_MS)) {
        fail("Tracy's stream ended early");
    }
}

void connect(Socket &client, uint16_t port) {
    for (int waited_ms = 0; !client.Connect("127.0.0.1", port); waited_ms++) {
        if (waited_ms == TIMEOUT_MS) {
            fail("Tracy's client does not listen");
        }
        usleep(1000);
    }
    client.Send(HandshakeShibboleth, HandshakeShibbolethSize);
    client.Send(&ProtocolVersion, sizeof ProtocolVersion);
    HandshakeStatus status;
    receive(client, &status, sizeof status);
    if (status != HandshakeWelcome) {
        fail("Tracy's client refused the handshake");
    }
    WelcomeMessage welcome;
    receive(client, &welcome, sizeof welcome);
}

// The last frame is one byte, which LZ4 stores as a token and a literal.
bool is_last(const Frame &frame) { return frame.size() == 2 && QueueType(frame[1]) == QueueType::Terminate; }

// Frames stay compressed until the client is done, so that the receiver takes little CPU from it.
std::vector<Frame> receive_frames(Socket &client) {
    std::vector<Frame> frames;
    do {
        lz4sz_t size;
        receive(client, &size, sizeof size);
        frames.emplace_back(size);
        receive(client, frames.back().data(), size);
    } while (!is_last(frames.back()));
    const ServerQueryPacket goodbye = {ServerQueryTerminate, 0, 0};
    client.Send(&goodbye, sizeof goodbye);
    return frames;
}

bool is_zone_event(QueueType type) { return type >= QueueType::ZoneBegin && type <= QueueType::ZoneEnd16; }

size_t item_size(const char *item) {
    const QueueType type = QueueType(item[0]);
    // Only replies to queries, of which none are sent, lie beyond StringData.
    if (type >= QueueType::StringData) {
        fail("Tracy's stream holds an unexpected item");
    }
    const size_t head = QueueDataSize[size_t(type)];
    // The text of the client's own log messages follows its length.
    if (type == QueueType::SingleStringData8) {
        return head + sizeof(uint8_t) + uint8_t(item[head]);
    }
    if (type == QueueType::SingleStringData) {
        uint16_t length;
        std::memcpy(&length, item + head, sizeof length);
        return head + sizeof length + ProtocolOffset8Bit + length;
    }
    return head;
}

uint64_t count_zone_events(const std::vector<Frame> &frames) {
    // A frame refers back to the ones before it, so a few of them must stay in place.
    std::vector<char> window(3 * TargetFrameSize);
    size_t offset = 0;
    LZ4_streamDecode_t *stream = LZ4_createStreamDecode();
    uint64_t events = 0;
    for (const Frame &frame : frames) {
        char *items = &window[offset];
        int size = LZ4_decompress_safe_continue(stream, frame.data(), items, int(frame.size()), TargetFrameSize);
        if (size < 0) {
            fail("Tracy's stream does not decompress");
        }
        for (const size_t end = offset + size_t(size); offset < end;) {
            events += is_zone_event(QueueType(window[offset]));
            offset += item_size(&window[offset]);
        }
        if (offset > 2 * TargetFrameSize) {
            offset = 0;
        }
    }
    LZ4_freeStreamDecode(stream);
    return events;
}

} // namespace

int main(int argc, char **argv) {
    if (argc != 2) {
        fail("usage: tracy_receiver PORT");
    }
    Socket client;
    connect(client, uint16_t(std::atoi(argv[1])));
    std::printf("%llu\n", static_cast<unsigned long long>(count_zone_events(receive_frames(client))));
}
