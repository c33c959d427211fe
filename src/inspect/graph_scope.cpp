// Makes a graph ready for binding, once its modules are found: gives each an address, and orders the scope.
#include "inspect/graph.h"

namespace dlgraft::inspect {
namespace {

// Far enough apart that an address shows whose it is.
constexpr uint64_t module_spacing = uint64_t{1} << 24;

}  // namespace

Result<void> Graph::assign_addresses() {
  const uint64_t page = architecture_->load_address.smallest_page;
  Address next = options_.base.value_or(default_base);
  if (next.value % page != 0) {
    return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the base ", Hex{next.value}, " is no multiple of the page size, ",
                Hex{page});
  }
  const auto place = [&](Module& module) {
    const LinkAddress start = module.dll ? LinkAddress() : align_down(module.object->image.layout().start(), page);
    const LinkAddress end =
        module.dll ? LinkAddress(module.dll->image.headers().image_size) : module.object->image.layout().end();
    arch::Bias& bias = module.dll ? module.dll->bias : module.object->bias;
    if (module.has_fixed_address()) {
      bias = {module.dll ? module.dll->image.headers().image_base : 0};
    } else {
      bias = arch::bias_between(start, next);
      next = align_up(next + (end - start), module_spacing);
    }
  };
  for (const bool roots_turn : {true, false}) {
    for (const auto& module : modules_) {
      if ((module.get() == root_) == roots_turn && !module->is_stand_in) place(*module);
    }
  }
  for (const auto& module : modules_) {
    if (module->is_stand_in) module->object->bias = host_->object->bias;
  }
  return {};
}

void Graph::order_scope() {
  link::ObjectList objects;
  const auto add_group_of = [&](const Module* root) {
    if (root == nullptr || !root->object) return;
    const link::ObjectList group = link::group_of(*root->object);
    objects.insert(objects.end(), group.begin(), group.end());
  };
  const bool is_apart = options_.has_new_namespace && host_ != nullptr;
  if (is_apart) {
    // A libstdc++ that is shared comes first, as it does for the host.
    for (const Module* module : group_) {
      if (module->is_host() && module->object) objects.insert(objects.begin(), &*module->object);
    }
    for (const Module* module : host_modules_) objects.push_back(&*module->object);
  } else if (!host_modules_.empty()) {
    add_group_of(host_modules_.front());
  }
  for (const Module* module : globals_) {
    if (module->object) objects.push_back(&*module->object);
  }
  add_group_of(root_);
  // The host stands in for a provided library with all of its symbols.
  const auto has_provided_need = [](const Module* module) {
    return std::ranges::any_of(module->needs, &Need::is_provided);
  };
  if (is_apart && std::ranges::any_of(group_, has_provided_need)) add_group_of(host_);
  const size_t lookups = root_->object ? root_->object->image.symbols().all().size() : 0;
  scope_ = link::Scope(link::without_repeats(std::move(objects)), lookups);
}

link::Binder Graph::binder_for(const link::Object& importer) const {
  return {importer, scope_, importer.is_shared() ? runtime_policy_ : import_policy_, {}};
}

}  // namespace dlgraft::inspect
