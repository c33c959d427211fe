// The two orders of a dependency graph, both as glibc has them. Neither recurses, and both allow cycles.
// `edges(node)` gives a node's dependencies as a random-access range of Node pointers.
#pragma once

#include <span>

#include "base/pointer_set.h"

namespace dlgraft::link {

// The order in which symbols are sought: the root, then breadth first.
template <typename Node, typename Edges>
arena::Vector<Node*> lookup_order(Node& root, const Edges& edges) {
  arena::Vector<Node*> order;
  order.reserve(8);
  order.push_back(&root);
  PointerSet seen;
  seen.insert(&root);
  for (size_t next = 0; next < order.size(); ++next) {
    for (Node* dependency : edges(*order[next])) {
      if (seen.insert(dependency)) order.push_back(dependency);
    }
  }
  return order;
}

// `nodes` and all that they reach, each after its dependencies, and otherwise the last one first. `left_out` is neither
// listed nor passed through.
template <typename Node, typename Edges>
arena::Vector<Node*> dependencies_first(std::span<Node* const> nodes, const Edges& edges, Node* left_out = nullptr) {
  arena::Vector<Node*> order;
  order.reserve(nodes.size());
  PointerSet seen;
  if (left_out != nullptr) seen.insert(left_out);
  arena::Vector<std::pair<Node*, size_t>> stack;
  stack.reserve(4);
  for (auto start = nodes.rbegin(); start != nodes.rend(); ++start) {
    if (seen.insert(*start)) stack.emplace_back(*start, 0);
    while (!stack.empty()) {
      auto& [node, next_edge] = stack.back();
      const auto& dependencies = edges(*node);
      if (next_edge == dependencies.size()) {
        order.push_back(node);
        stack.pop_back();
      } else if (Node* dependency = dependencies[next_edge++]; seen.insert(dependency)) {
        stack.emplace_back(dependency, 0);
      }
    }
  }
  return order;
}

// The order of initialisers, from the lookup order. The root comes last even on a cycle.
template <typename Node, typename Edges>
arena::Vector<Node*> initialization_order(std::span<Node* const> nodes, const Edges& edges) {
  arena::Vector<Node*> order = dependencies_first(nodes, edges, nodes.front());
  order.push_back(nodes.front());
  return order;
}

}  // namespace dlgraft::link
