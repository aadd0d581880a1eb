-- Thread 2 makes a function that would never end return 42.
function search()
  lock("index")
  advance()
  while true do end
end

function main(thread)
  if thread == 1 then
    print("search returned", call(search), "held:", is_locked("index"))
  elseif thread == 2 then
    await(1)
    print("force_return:", force_return(1, 42))
  end
end
