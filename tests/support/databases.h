// Connections to the Windows builds of SQLite and DuckDB.
#pragma once

#include "support/dlls.h"
#include "support/expect.h"

namespace dlgraft::test {

class Database {
 public:
  Database(const LoadedDll& sqlite, const std::string& path) : sqlite_(sqlite) {
    EXPECT_EQ(sqlite_.call("sqlite3_open", path.c_str(), &handle_), 0);
    sqlite_.call("sqlite3_busy_timeout", handle_, 120'000);
  }
  Database(const Database&) = delete;
  ~Database() { EXPECT_EQ(sqlite_.call("sqlite3_close", handle_), 0); }

  // The first column of each row, or the error.
  std::string query(const std::string& sql) const {
    std::string rows;
    void* callback = dlgraft_wrap_callback(reinterpret_cast<void*>(add_row), nullptr);
    if (sqlite_.call("sqlite3_exec", handle_, sql.c_str(), callback, &rows, static_cast<char**>(nullptr)) == 0)
      return rows;
    return sqlite_.call<const char*>("sqlite3_errmsg", handle_);
  }

 private:
  static int DLGRAFT_WINAPI add_row(std::string* rows, int, char** values, char**) {
    *rows += values[0] != nullptr ? values[0] : "null";
    return 0;
  }

  const LoadedDll& sqlite_;
  void* handle_ = nullptr;
};

class DuckDatabase {
 public:
  DuckDatabase(const LoadedDll& duckdb, const char* path) : duckdb_(duckdb) {
    void* config = nullptr;
    char* error = nullptr;
    duckdb.call("duckdb_create_config", &config);
    duckdb.call("duckdb_set_config", config, "threads", "2");
    duckdb.call("duckdb_set_config", config, "autoinstall_known_extensions", "false");
    const int failed = duckdb.call("duckdb_open_ext", path, &database_, config, &error);
    duckdb.call<void>("duckdb_destroy_config", &config);
    if (failed != 0) throw std::runtime_error(error);
    duckdb.call("duckdb_connect", database_, &connection_);
  }
  DuckDatabase(const DuckDatabase&) = delete;
  ~DuckDatabase() {
    duckdb_.call<void>("duckdb_disconnect", &connection_);
    duckdb_.call<void>("duckdb_close", &database_);
  }

  // The first value of the result, or the error.
  std::string answer(const char* sql) const {
    uint64_t result[6] = {};
    std::string text;
    if (duckdb_.call("duckdb_query", connection_, sql, result) != 0) {
      text = duckdb_.call<const char*>("duckdb_result_error", result);
    } else if (char* value = duckdb_.call<char*>("duckdb_value_varchar", result, uint64_t{0}, uint64_t{0})) {
      text = value;
      duckdb_.call<void>("duckdb_free", value);
    }
    duckdb_.call<void>("duckdb_destroy_result", result);
    return text;
  }

 private:
  const LoadedDll& duckdb_;
  void* database_ = nullptr;
  void* connection_ = nullptr;
};

}  // namespace dlgraft::test
