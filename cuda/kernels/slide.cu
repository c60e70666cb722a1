// The geometry that convolutions and pools share.
#pragma once
#include "outlet.cu"

// A square window that takes down × across places on each of `rows` images of height × width × channels.
struct Slide {
  int rows, height, width, channels, size, stride, pad, down, across;
};

// Where each image goes inside a larger array: its pixel (y, x) starts at
// example·example_step + start + y·line_step + x·pixel_step. The rest of that array stays zero.
struct Frame {
  int example_step, start, line_step, pixel_step;
  HELPER int at(int example, int y, int x) const {
    return example * example_step + start + y * line_step + x * pixel_step;
  }
};

struct Framing {
  Slide slide;
  Frame frame;
};

struct Delivery {
  Outlet outlet;
  Slide slide;
};

// The WIDTH channels of one pixel that a thread is for.
template <int WIDTH> struct Pixel {
  int at, channel, index, x, y, row; // the index counts the pixels of all examples
  HELPER Pixel(int height, int width, int channels) : at(thread_index() * WIDTH), channel(at % channels) {
    const unsigned pixel = (unsigned)at / channels, line = pixel / width;
    index = pixel, x = pixel % width, y = line % height, row = line / height;
  }
};

// The places along one side whose window covers a pixel.
struct Covering {
  int first, count;
  HELPER Covering(const Slide &s, int pixel, int places) {
    const unsigned padded = pixel + s.pad;
    first = (int)padded < s.size ? 0 : (padded - s.size) / s.stride + 1;
    count = max(0, min((int)(padded / s.stride) + 1, places) - first);
  }
};

// Calls visit(i, j) for each place whose window covers the pixel. It is one loop, so that its loads overlap.
template <class Visit> HELPER void for_each_covering(const Slide &s, int y, int x, Visit visit) {
  const Covering down(s, y, s.down), across(s, x, s.across);
#pragma unroll 3
  for (int k = 0, i = 0, j = 0; k < down.count * across.count; k++) {
    visit(down.first + i, across.first + j);
    if (++j == across.count) j = 0, i++;
  }
}

template <int WIDTH> HELPER void frame_pixel(const Slide &s, const float *images, const Frame &frame, float *out) {
  const Pixel<WIDTH> p(s.height, s.width, s.channels);
  if (p.row < s.rows) store(out + frame.at(p.row, p.y, p.x) + p.channel, load<WIDTH>(images + p.at));
}

// Copies images into a frame.
KERNEL frame_images(const float *images, float *out, ARGUMENT Framing f) {
  WITH_WIDTH(f.slide.channels, frame_pixel, f.slide, images, f.frame, out);
}
