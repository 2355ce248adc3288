// Points, boxes, and the lane frames in which a driver sees them. All are plain values, in metres,
// with y to the left of x.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace volley::traffic {

constexpr float kFar = 1e4f;  // This is the distance to something that is not there.

using std::max;
using std::min;

#if defined(__x86_64__) && !defined(__AVX__)
// GCC turns many of these into branches, which traffic makes hard to predict. That costs a seventh
// of the simulator's speed.
inline float min(float a, float b) {
  asm("minss %1, %0" : "+x"(a) : "xm"(b));
  return a;
}
inline float max(float a, float b) {
  asm("maxss %1, %0" : "+x"(a) : "xm"(b));
  return a;
}
#endif

constexpr float square(float x) { return x * x; }
inline float clip(float x, float low, float high) { return min(std::max(x, low), high); }

// Holds a point, or a direction as the unit vector (cos, sin).
struct Vec {
  float x = 0, y = 0;

  Vec operator+(Vec other) const { return {x + other.x, y + other.y}; }
  Vec operator-(Vec other) const { return {x - other.x, y - other.y}; }
  Vec operator*(float factor) const { return {x * factor, y * factor}; }
  float dot(Vec other) const { return x * other.x + y * other.y; }
  Vec left() const { return {-y, x}; }
  Vec rotated(Vec by) const { return by * x + by.left() * y; }
  Vec in_axes(Vec axis) const { return {dot(axis), dot(axis.left())}; }
};

struct Pose {
  Vec at, heading{1, 0};
};

struct Box {
  Pose pose;
  float length, width;

  // Returns how far the box reaches from its centre along an axis.
  float reach(Vec axis) const {
    const Vec own = axis.in_axes(pose.heading);
    return (length * std::abs(own.x) + width * std::abs(own.y)) / 2;
  }

  // Returns its reach along the y axis.
  float half_span() const {
    return (length * std::abs(pose.heading.y) + width * std::abs(pose.heading.x)) / 2;
  }

  // Returns a corner, counted anticlockwise from the front left.
  Vec corner(int index) const {
    const Vec own{index == 0 || index == 3 ? length : -length, index < 2 ? width : -width};
    return pose.at + own.rotated(pose.heading) * 0.5f;
  }
};

// Tests for a collision. By the separating axis theorem, two rectangles are apart exactly if one of
// their sides separates them.
inline bool overlap(const Box& a, const Box& b) {
  const Vec apart = b.pose.at - a.pose.at;
  for (Vec axis : {a.pose.heading.left(), a.pose.heading, b.pose.heading.left(), b.pose.heading}) {
    if (std::abs(apart.dot(axis)) >= a.reach(axis) + b.reach(axis)) return false;
  }
  return true;
}

// Maps a pose to one whose x runs along a straight lane, and whose y is the offset from its middle.
struct StraightFrame {
  Pose origin;

  // Other frames take the vehicle's id too, to look up its route.
  Pose operator()(const Pose& pose, int = -1) const {
    if (origin.heading.x == 1) return {pose.at - origin.at, pose.heading};  // This saves time.
    return {(pose.at - origin.at).in_axes(origin.heading), pose.heading.in_axes(origin.heading)};
  }
  // Maps a pose from a message, which has a sender and an age.
  Pose heard(const Pose& pose, int, float) const { return (*this)(pose); }
};

// Does the same for a lane that bends, given as a polyline. Its first and last pieces go on without
// end.
class FrenetFrame {
 public:
  FrenetFrame() = default;

  explicit FrenetFrame(const std::vector<Vec>& points) {
    for (size_t i = 1; i < points.size(); ++i) {
      const Vec step = points[i] - points[i - 1];
      const float length = std::sqrt(step.dot(step));
      if (length > 0.01f) pieces_.push_back({{{points[i - 1], step * (1 / length)}}, length});
    }
  }

  // Moves the frame's origin along the lane, to where `point` lies.
  void start_at(Vec point) { start_ += (*this)({point}).at.x; }

  Pose operator()(const Pose& pose, int = -1) const {
    Pose best;
    float nearest = INFINITY, before = -start_;
    for (const Piece& piece : pieces_) {
      const Pose own = piece.frame(pose);
      const float beyond = own.at.x - clip(own.at.x, 0, piece.length);
      const float distance = square(beyond) + square(own.at.y);
      if (distance < nearest) nearest = distance, best = {own.at + Vec{before, 0}, own.heading};
      before += piece.length;
    }
    return best;
  }

 private:
  struct Piece {
    StraightFrame frame;
    float length;
  };

  std::vector<Piece> pieces_;
  float start_ = 0;
};

}  // namespace volley::traffic
