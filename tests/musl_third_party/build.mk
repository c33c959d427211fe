# Libraries that their makers have built for musl and put in npm packages, in a static program (x86-64).
$(eval $(call npm_file,musl/opentui.so,@opentui/core-linux-x64-musl@0.9.18,libopentui.so,aae0cadefb43a54e8bf1145687491dcdb9ab34aecf4ef9e0cf36afebe6162959))
$(eval $(call npm_file,musl/vector.so,@sqliteai/sqlite-vector-linux-x86_64-musl@1.1.0,vector.so,4b14941141e8908fc5ed94317b2fd6f3047fee872e09a0957395110b67a5c455))
$(eval $(call npm_file,musl/resvg.so,@resvg/resvg-js-linux-x64-musl@2.6.2,resvgjs.linux-x64-musl.node,36c4b162f6ac0c1b41a03081b9a2ef60d256bc923c91cccb2e91b032fd405461))

ifeq ($(PLATFORM)$(ARCH),muslx86_64)
  $(eval $(call library_suite,musl_third_party,$(patsubst %,$(THIRD_PARTY)/musl/%.so,opentui vector resvg)))
endif
