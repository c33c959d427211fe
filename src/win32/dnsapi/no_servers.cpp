// There are no name servers.
#include "win32/answers.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD DNS_ERROR_NO_DNS_SERVERS = 9852;

}  // namespace

WIN32_EXPORT_AS(dnsapi, DnsQuery_A, clearing<4, void*, answers<DNS_ERROR_NO_DNS_SERVERS>>);
WIN32_EXPORT_AS(dnsapi, DnsQuery_W, clearing<4, void*, answers<DNS_ERROR_NO_DNS_SERVERS>>);
WIN32_EXPORT_AS(dnsapi, DnsQuery_UTF8, clearing<4, void*, answers<DNS_ERROR_NO_DNS_SERVERS>>);
WIN32_EXPORT_AS(dnsapi, DnsFree, answers<0>);

}  // namespace dlgraft::win32
